"""The tools that an agent calls. Each is defined once, and every front serves the same ones."""
