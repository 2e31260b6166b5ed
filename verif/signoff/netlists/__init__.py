"""Edits and netlists of both tops, each with the verdicts that it must get."""
