"""The launcher: grids that running blocks ask for."""
