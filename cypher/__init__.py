"""The schema, the statements of the store, and the saved queries."""
