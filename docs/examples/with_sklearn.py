"""A scikit-learn model on the amplitude histogram, scored as a plain function."""

from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

import osnrbench

train = osnrbench.load("constellations", split="offgrid-val", features=["histogram_128"])  # "train" is larger
x = train.histogram_128.values
regressor = ExtraTreesRegressor(100, random_state=0).fit(x, train.osnr_db.values)
classifier = ExtraTreesClassifier(100, random_state=0).fit(x, train.format.values)


def trees(histograms):
    return regressor.predict(histograms), classifier.predict(histograms)


scores = osnrbench.evaluate("constellations", trees, inputs="histogram_128", save_predictions="trees.csv")
print(f"MAE {scores['mae_db']:.2f} dB, format accuracy {scores['format_accuracy']:.1%}")
