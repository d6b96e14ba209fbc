"""The experiments themselves. Each asks a ``Runner`` for its trials."""
