"""Rib centerlines in CT, after Lenga et al. 2018."""
