"""Figures 7 to 14 of paper 2, doi:10.1371/journal.pone.0333936. The paper's numbers are those that its text gives."""
