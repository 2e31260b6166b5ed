"""The test plan, and the check that what it names exists and passes."""
