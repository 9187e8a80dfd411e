"""The estimators: labels and the scikit-learn contract, over one small base."""
