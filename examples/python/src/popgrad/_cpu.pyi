"""Importing it raises ImportError if the package was built for instructions that this CPU lacks."""
