"""Whole cohorts: finding the cases, running them, and reporting on them."""
