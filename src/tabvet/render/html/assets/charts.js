// Draws each `.chart` from its `data-option`, in the page's colours, as it scrolls into view.
(() => {
  "use strict";
  const drawn = new Map();
  const CALENDAR = { year: "{yyyy}", month: "{MMM}", day: "{MMM} {d}" };
  const COLOUR_KEYS = new Set(["color", "borderColor"]);

  function formats(unit) {
    const style = unit === "ratio" ? "percent" : "decimal";
    const suffix = ["%", "percent"].includes(unit) ? "%" : "";
    const format = (options) => {
      const formatter = new Intl.NumberFormat("en", { style, ...options });
      return (value) => (typeof value === "number" ? formatter.format(value) + suffix : (value ?? "–"));
    };
    return {
      short: format({ notation: "compact", maximumSignificantDigits: 4 }),
      full: format({
        maximumFractionDigits: 0,
        maximumSignificantDigits: 3,
        roundingPriority: "morePrecision",
      }),
    };
  }

  function theme(colour, font, { short, full }) {
    const text = { color: colour("--muted"), fontFamily: font, fontSize: 11 };
    const line = { lineStyle: { color: colour("--line") } };
    const axis = { axisLine: line, axisTick: { show: false }, splitLine: line };
    const axisLabel = { ...text, hideOverlap: true };
    return {
      color: [1, 2, 3, 4, 5, 6, 7, 8].map((number) => colour(`--series-${number}`)),
      textStyle: { fontFamily: font },
      categoryAxis: { ...axis, axisLabel },
      timeAxis: { ...axis, splitNumber: 4, axisLabel: { ...axisLabel, formatter: CALENDAR } },
      valueAxis: { ...axis, axisLine: { show: false }, axisLabel: { ...axisLabel, formatter: short } },
      bar: { itemStyle: { borderRadius: 2 }, label: { fontSize: 11, formatter: (p) => full(p.value) } },
      line: { symbol: "circle", symbolSize: 5 },
      legend: { textStyle: { ...text, fontSize: 12 }, pageTextStyle: text, icon: "circle", itemWidth: 9 },
      visualMap: { textStyle: text },
      // Drawn as SVG text, so that no label is ever parsed as HTML.
      tooltip: {
        renderMode: "richText",
        confine: true,
        valueFormatter: full,
        backgroundColor: colour("--card"),
        borderColor: colour("--line"),
        textStyle: { color: colour("--ink"), fontSize: 12 },
      },
    };
  }

  function render(element) {
    const style = getComputedStyle(element);
    const colour = (name) => (name.startsWith?.("--") ? style.getPropertyValue(name).trim() : name);
    const revive = (key, value) =>
      !COLOUR_KEYS.has(key) ? value : Array.isArray(value) ? value.map(colour) : colour(value);
    const { height, ...option } = JSON.parse(element.dataset.option, revive);
    drawn.get(element)?.dispose();
    if (height) element.style.height = `${height}px`;
    const look = theme(colour, style.fontFamily, formats(element.dataset.unit));
    const chart = echarts.init(element, look, { renderer: "svg" });
    chart.setOption({ ...option, animation: false, useUTC: /[+-]\d\d:\d\d"/.test(element.dataset.option) });
    drawn.set(element, chart);
    resizes.observe(element);
  }

  const resizes = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      drawn.get(target)?.[target.isConnected ? "resize" : "dispose"]();
      if (!target.isConnected) drawn.delete(target);
    }
  });
  const sightings = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        sightings.unobserve(target);
        render(target);
      }
    },
    { rootMargin: "1200px" },
  );
  const charts = (root) => [...root.querySelectorAll(".chart[data-option]")];
  const draw = (root = document) => charts(root).forEach((element) => sightings.observe(element));

  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => [...drawn.keys()].forEach(render));
  matchMedia("print").addEventListener("change", () => charts(document).forEach(render));
  window.tabvetCharts = { draw };
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", () => draw());
  else draw();
})();
