"""The plots of ``bigex.plot``, drawn with matplotlib."""
