"""Colours and terminology."""
