"""The kinds of dataset. Each is one module here, named after its table in a recipe; `base.Kind` is the interface."""
