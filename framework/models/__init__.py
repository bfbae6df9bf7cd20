"""Members of an ensemble, and the parts that networks are made of."""
