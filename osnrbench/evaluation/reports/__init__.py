"""Scores as text, figures and pages."""
