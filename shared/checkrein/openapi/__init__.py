"""Other systems' OpenAPI 3.0 and 3.1 documents, read as tools. What cannot be used raises InvalidInputError."""
