"""The soak: many random runs of the scheduler's RTL, each under the schedule checker."""
