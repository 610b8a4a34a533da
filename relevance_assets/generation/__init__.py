"""From documents to a golden dataset: a model writes the questions, and code checks them."""
