"""The analyses of the studies in examples/studies."""
