"""A run as a folder for Kaggle: its models, the code and wheels that they need, and a notebook."""
