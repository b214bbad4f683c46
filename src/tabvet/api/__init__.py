"""The public functions, one module for each job. They join the parts; `tabvet` exports them."""
