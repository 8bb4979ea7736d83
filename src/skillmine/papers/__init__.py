"""The source papers' methods and experiments: NMF, its rivals, and their counts of skills.

The methods work on a dense student x item array of shares, with NaN for a blank.
"""
