// Appended to a report by page_test.sh. It tells the page that frames it what it found.
"use strict";

function checkCharts(expect) {
  for (const canvas of document.querySelectorAll("canvas")) {
    const title = canvas.getAttribute("aria-label");
    const chart = Chart.getChart(canvas);
    expect(chart.chartArea.width > 150 && chart.chartArea.height > 100, `${title} is cramped`);
    expect(chart.options.scales.x.title.text, `${title} has no unit`);

    const dots = chart.getDatasetMeta(0).data;
    const inside = (dot) => dot.x >= chart.chartArea.left - 1 && dot.x <= chart.chartArea.right + 1;
    expect(dots.length > 0 && dots.every(inside), `${title} has points off the chart`);
    chart.tooltip.setActiveElements([{ datasetIndex: 0, index: 0 }], dots[0]);
    expect(/\d/.test(chart.tooltip.body[0].lines.join()), `${title} has no tooltip`);
  }
}

function brightness(color) {
  const [red, green, blue] = color.match(/\d+/g).map(Number);
  return (red + green + blue) / 3;
}

addEventListener("load", () => {
  const faults = [];
  const expect = (holds, fault) => holds || faults.push(fault);
  try {
    checkCharts(expect);
  } catch (error) {
    faults.push(String(error));
  }
  const { color, backgroundColor } = getComputedStyle(document.body);
  expect(Math.abs(brightness(color) - brightness(backgroundColor)) > 150, "the text is faint");
  expect(document.documentElement.scrollWidth <= innerWidth, "the page scrolls sideways");
  expect(!window.injected && !document.querySelector("img"), "a name became markup");
  expect(performance.getEntriesByType("resource").length === 0, "the page made a request");

  const titles = [...document.querySelectorAll("h1, figure h3, .line pre")].map((title) => title.textContent);
  const theme = brightness(backgroundColor) < 128 ? "dark" : "light";
  const facts = [`faults: ${faults.join("; ") || "none"}`, `${theme} at ${innerWidth}`, ...titles];
  parent.postMessage(facts.join("\n"), "*");
});
