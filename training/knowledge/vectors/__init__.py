"""The ways to give an ontology's concepts vectors."""
