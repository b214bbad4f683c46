"""Where an orders table earns its money, and whether orders ship in time.

tabvet pack run examples/pack -o report.html
"""

import polars as pl

import tabvet
from tabvet import analytics
from tabvet.packs import Completeness, Duplicates, Outliers, top_n

with tabvet.Pack() as pack:
    promised = pack.pack_config["job"]["promised_days"]
    orders = pack.scan("source").with_columns(
        revenue=pl.col("quantity") * pl.col("price"),
        days=(pl.col("shipped") - pl.col("placed")).dt.total_days(),
        week=pl.col("placed").dt.truncate("1w"),
    )
    on_time = (pl.col("days") <= promised).mean()

    totals = analytics.agg(orders, {"revenue": pl.col("revenue").sum(), "on_time": on_time})
    for key, value in totals.items():
        pack.metrics.add(key, value)
    pack.score(Completeness(), Duplicates(key="order_id"), Outliers())

    late = analytics.failures(orders, pl.col("days") > 2 * promised, limit=1)
    if late.count:
        first = late.rows["order_id"][0]
        advice = f"Orders that took over {2 * promised} days to ship: {late.count}, first {first}."
        pack.recommendations.add(advice, type="shipping", level="warning", column="shipped")

    pack.figures.declare_measure("orders")
    pack.figures.declare_measure("revenue", unit="EUR", direction="higher_is_better")
    pack.figures.declare_measure("on_time", unit="ratio", target=0.9, label="shipped on time")

    def by(*dims):
        measures = {"orders": pl.len(), "revenue": pl.col("revenue").sum(), "on_time": on_time}
        return analytics.collect(orders.drop_nulls(dims).group_by(dims).agg(**measures).sort(dims))

    def show(title, intent, dims, measure, frame=None):
        names = [dim if isinstance(dim, str) else dim[0] for dim in dims]
        frame = by(*names) if frame is None else frame
        pack.figures.add(title, intent=intent, frame=frame, dims=dims, measures=[measure])

    # Revenue adds up, so its tail can be folded. A ratio's could not.
    largest = top_n(by("country").select("country", "revenue"), "revenue", 4, other=True)
    show("Revenue by country", "breakdown", ["country"], "revenue", largest)
    show("Orders by channel", "composition", ["channel"], "orders")
    show("Days to ship", "distribution", [("days", "ordinal")], "orders")
    show("Shipped on time, by week", "trend", [("week", "temporal")], "on_time")
    show("Shipped on time, by channel", "comparison", ["channel"], "on_time")
    show("Orders by country and channel", "matrix", ["country", "channel"], "orders")
    show("From channel to status", "flow", ["channel", "status"], "orders")
