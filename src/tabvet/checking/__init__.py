"""Plan, measure, judge: from a contract and data to a report."""
