"""The papers' tables and figures, and cross-validation."""
