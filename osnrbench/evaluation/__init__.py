"""One evaluator for every model: metrics, intervals, costs and reports."""
