// Draws the charts that figure.cpp describes, in the colours of report.css.
"use strict";

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const color = (name) => style.getPropertyValue(`--${name}`).trim();
  const names = ["ink", "faint", "rule", "card", "good", "bad"];
  return {
    ...Object.fromEntries(names.map((name) => [name, color(name)])),
    series: color("series").split(/\s+/),
  };
}

function bytesText(bytes) {
  const power = Math.max(0, Math.min(4, Math.floor(Math.log2(bytes) / 10)));
  return `${bytes / 1024 ** power} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function numberText(value) {
  return value.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 9 });
}

// Chart.js would put nine ticks in each decade.
function powerTicks(scale, base) {
  const ticks = [];
  const first = Math.ceil(Math.log(scale.min) / Math.log(base) - 1e-9);
  for (let power = first; base ** power <= scale.max * (1 + 1e-9); ++power) {
    ticks.push({ value: base ** power });
  }
  if (ticks.length >= 2) scale.ticks = ticks;
}

function axisOptions(axis, extra) {
  const isBytes = axis.scale === "log_bytes";
  const options = {
    type: axis.scale === "linear" ? "linear" : "logarithmic",
    title: { display: true, text: axis.title },
    ticks: { callback: isBytes ? bytesText : numberText, maxRotation: 0, autoSkipPadding: 14 },
    ...extra,
  };
  if (axis.labels.length > 0) {
    Object.assign(options, { min: -0.5, max: axis.labels.length - 0.5 });
    options.afterBuildTicks = (scale) => (scale.ticks = axis.labels.map((_, value) => ({ value })));
    options.ticks.callback = (value) => axis.labels[value];
  } else if (axis.scale !== "linear") {
    options.afterBuildTicks = (scale) => powerTicks(scale, isBytes ? 4 : 10);
  }
  return options;
}

// A canvas does not wrap its text.
function tipLines(text, chart) {
  const piece = new RegExp(`.{1,${Math.max(20, Math.floor(chart.width / 8))}}`, "gu");
  return text.match(piece) ?? [];
}

function datasetOf(series, index, theme) {
  const isGuide = series.stroke === "guide";
  const hasDots = series.stroke === "dots" || series.stroke === "curve";
  const color = isGuide ? theme.faint : theme.series[index % theme.series.length];
  const curveRadius = series.points.length > 100 ? 1 : 2.5;
  const longest = 48;
  return {
    label: series.name.length > longest ? `${series.name.slice(0, longest)}…` : series.name,
    data: series.points.map(([x, y, tip]) => ({ x, y, tip })),
    showLine: series.stroke !== "dots",
    borderColor: color,
    backgroundColor: color,
    borderWidth: isGuide ? 1.25 : 1.75,
    borderDash: isGuide ? [5, 4] : [],
    pointStyle: hasDots ? ["circle", "triangle", "rect", "rectRot"][index % 4] : "line",
    pointRadius: series.stroke === "dots" ? 4 : hasDots ? curveRadius : 0,
  };
}

function bandsPlugin(bands, theme) {
  const colorOf = (band) => (band.fault ? theme.bad : theme.faint);
  return {
    id: "bands",
    beforeDatasetsDraw({ ctx, chartArea: area, scales }) {
      ctx.save();
      for (const band of bands) {
        const margin = band.fault ? 3 : 0.75;
        ctx.fillStyle = colorOf(band);
        ctx.globalAlpha = band.fault ? 0.16 : 0.6;
        for (const range of band.ranges) {
          const [left, right] = range.map((x) => scales.x.getPixelForValue(x));
          ctx.fillRect(left - margin, area.top, right - left + 2 * margin, area.height);
        }
      }
      ctx.restore();
    },
    afterDatasetsDraw({ ctx, chartArea: area, scales }) {
      ctx.save();
      ctx.font = `600 12px ${Chart.defaults.font.family}`;
      ctx.strokeStyle = theme.card;
      ctx.lineWidth = 3;
      ctx.lineJoin = "round";
      bands.forEach((band, line) => {
        const [from] = band.ranges.reduce((a, b) => (b[1] - b[0] > a[1] - a[0] ? b : a));
        const width = Math.min(ctx.measureText(band.label).width, area.width - 8);
        const start = scales.x.getPixelForValue(from) + 4;
        const x = Math.max(area.left + 4, Math.min(start, area.right - width - 4));
        const y = area.top + 14 + 15 * line;
        ctx.fillStyle = colorOf(band);
        ctx.strokeText(band.label, x, y, width);
        ctx.fillText(band.label, x, y, width);
      });
      ctx.restore();
    },
  };
}

function plotConfig({ x, y, series, bands }, theme) {
  const top = Math.max(...series.flatMap((one) => one.points.map((point) => point[1])));
  const roomAbove = y.scale === "linear" ? 1.03 + 0.08 * bands.length : 2;
  return {
    type: "scatter",
    data: { datasets: series.map((one, index) => datasetOf(one, index, theme)) },
    plugins: [bandsPlugin(bands, theme)],
    options: {
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: axisOptions(x, { bounds: x.scale === "linear" ? "ticks" : "data" }),
        y: axisOptions(y, { beginAtZero: y.scale === "linear", suggestedMax: top * roomAbove }),
      },
      plugins: {
        legend: { position: "bottom", labels: { usePointStyle: true, boxHeight: 7 } },
        tooltip: {
          filter: (item, index) => index < 3,
          callbacks: {
            title: ([item]) => item?.dataset.label,
            label: (item) => tipLines(item.raw.tip, item.chart),
          },
        },
      },
    },
  };
}

function waterfallConfig({ unit, steps }, theme) {
  const colorOf = (step) => {
    if (step.total) return theme.series[0];
    if (step.label === "unexplained") return theme.faint;
    return step.to < step.from ? theme.series[1] : theme.good;
  };
  return {
    type: "bar",
    data: {
      labels: steps.map((step) => step.label),
      datasets: [{
        data: steps.map((step) => [step.from, step.to]),
        backgroundColor: steps.map(colorOf),
        minBarLength: 2,
      }],
    },
    options: {
      indexAxis: "y",
      interaction: { mode: "nearest", axis: "y", intersect: false },
      scales: {
        x: { min: 0, title: { display: true, text: unit } },
        y: { grid: { display: false }, ticks: { autoSkip: false } },
      },
      plugins: {
        legend: { display: false },
        tooltip: { callbacks: { label: (item) => steps[item.dataIndex].tip } },
      },
    },
  };
}

function drawCharts() {
  const theme = readTheme();
  Object.assign(Chart.defaults, {
    animation: false,
    maintainAspectRatio: false,
    color: theme.faint,
    borderColor: theme.rule,
  });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.plugins.tooltip.displayColors = false;
  for (const canvas of document.querySelectorAll("canvas[data-chart]")) {
    Chart.getChart(canvas)?.destroy();
    const configOf = canvas.dataset.kind === "plot" ? plotConfig : waterfallConfig;
    new Chart(canvas, configOf(JSON.parse(canvas.dataset.chart), theme));
  }
}

drawCharts();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
