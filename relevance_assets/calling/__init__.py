"""Calls a user's Python function. It runs beside their code, so it imports no library of ours."""
