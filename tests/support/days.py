"""A daily dataset, whose days are those of March 2025."""

from tests.support.project import case


def day(number):
    return f"2025-03-{number:02}"


def make_daily(workspace, **more):
    workspace.configure(support={"path": "logs/{date}.jsonl", "start_date": day(1), **more})
    (workspace.root / "logs").mkdir(exist_ok=True)


def traffic(name, grade, cases=3):
    """Each day's log has other questions, and counts its ids from 0."""
    return [case(f"{name}-{n}", grade, grade) | {"id": f"r{n}"} for n in range(cases)]


def write_day(workspace, number, grade, cases=3):
    return workspace.write(traffic(day(number), grade, cases), f"logs/{day(number)}.jsonl")
