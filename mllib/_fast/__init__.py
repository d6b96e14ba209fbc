"""Quicker routes to the same numbers. No chapter needs them.

Each module names the plain form that it stands in for, and a test holds the two equal in value and
gradient. ``when`` decides whether a shortcut may run.
"""
