"""Metrics in Prometheus's text format, with those of the process itself."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from prometheus_client import PROCESS_COLLECTOR, core, generate_latest
from prometheus_client.registry import Collector

from checkrein.telemetry.metrics import Counter, Histogram, Metric


class _Families(Collector):
    def __init__(self, metrics: Sequence[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterator[core.Metric]:
        yield from PROCESS_COLLECTOR.collect()
        yield from map(_family, self._metrics)


def render(metrics: Sequence[Metric]) -> bytes:
    return generate_latest(_Families(metrics))


def _family(metric: Metric) -> core.Metric:
    if isinstance(metric, Histogram):
        histograms = core.HistogramMetricFamily(metric.name, metric.meaning, labels=metric.labels)
        bounds = [*(str(float(bound)) for bound in metric.bounds), "+Inf"]
        for labels, total in metric.values.items():
            histograms.add_metric(labels, list(zip(bounds, accumulate(metric.counts[labels]), strict=True)), total)
        return histograms
    kind = core.CounterMetricFamily if isinstance(metric, Counter) else core.GaugeMetricFamily
    family = kind(metric.name, metric.meaning, labels=metric.labels)
    for labels, value in metric.values.items():
        family.add_metric(labels, value)
    return family
