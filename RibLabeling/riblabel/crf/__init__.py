"""A conditional random field over any number of landmarks in the plane (Mader et al. 2018)."""
