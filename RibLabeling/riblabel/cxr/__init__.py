"""Numbering the posterior ribs in a frontal chest radiograph (after Mader et al. 2018)."""
