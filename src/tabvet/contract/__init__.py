"""The contract: its model, and loading and editing `tabvet.yaml`."""
