"""Every case of every bench, with its functional coverage, recorded for other parts."""
