"""One suite that holds every engine to the same verdicts."""
