// Heat maps, as report/charts.py describes them.
import { figure } from "./charts.js";
import { data } from "./data.js";
import { html, svg } from "./elements.js";

const SHARP_PIXELS = 400; // PDF readers blur an image that has one pixel for each cell

function shade(value, signed) {
  const { BLANK, SIGNED, SHARE } = data.palette;
  if (value === data.blank) return BLANK;
  const place = signed ? 1 + value / 100 : value / 50;
  const stop = place > 1 ? 1 : 0;
  const [from, to] = (signed ? SIGNED : SHARE).slice(stop);
  const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  const mixed = (at) => channel(from, at) + (place - stop) * (channel(to, at) - channel(from, at));
  return `rgb(${[1, 3, 5].map(mixed)})`;
}

function cellsImage({ shape: [rows, columns], values, signed }) {
  const [high, wide] = [rows, columns].map((count) => Math.ceil(SHARP_PIXELS / count));
  const canvas = html("canvas", { width: columns * wide, height: rows * high });
  const pen = canvas.getContext("2d");
  const shades = new Map([...new Set(values)].map((value) => [value, shade(value, signed)]));
  values.forEach((value, cell) => {
    pen.fillStyle = shades.get(value);
    pen.fillRect((cell % columns) * wide, Math.floor(cell / columns) * high, wide, high);
  });
  return canvas;
}

function overlay(chart) {
  const [rows, columns] = chart.shape;
  const x = (column) => `${(100 * column) / columns}%`;
  const y = (row) => `${(100 * row) / rows}%`;
  const between = chart.rows.length < rows && "between";
  const text = (kind) => (mark) => {
    const dark = Math.abs(chart.values[mark.row * columns + mark.column]) / 100;
    const fill = dark > data.palette.DARK_FROM ? "#fff" : data.palette.INK;
    const at = { x: x(mark.column + 0.5), y: y(mark.row + 0.5) };
    return svg("text", { ...at, fill, class: kind }, mark.symbol);
  };
  const frame = ({ row, column, held_back }) =>
    svg("rect", { x: x(column), y: y(row), width: x(1), height: y(1), class: held_back && "held" });
  return svg(
    "svg",
    { role: "img", "aria-label": `${chart.title}. ${chart.caption}` },
    chart.rows
      .slice(1)
      .map(({ start }) => svg("line", { x2: "100%", y1: y(start), y2: y(start), class: between })),
    chart.columns
      .slice(1)
      .map(({ start }) => svg("line", { y2: "100%", x1: x(start), x2: x(start) })),
    chart.marks.map(frame),
    chart.notes.map(text("")),
    chart.marks.map(text("mark")),
  );
}

export function drawGrid(chart) {
  const { rows, columns, shape, signed, notes, ends } = chart;
  const label = ({ label, address, start, end }) =>
    html(
      "div",
      { style: `flex:${end - start}` },
      html(address ? "a" : "span", { href: address, title: label }, label),
    );
  const cell = notes.length ? (signed ? 44 : 19) : signed || chart.marks.length ? 24 : 14;
  const height = Math.max(rows.length * 26, rows.length === shape[0] ? 0 : 260);
  const most = columns.length ? `${shape[1] * (signed ? cell + 20 : 34)}px` : "1fr";
  const ramp = `background:linear-gradient(90deg,${data.palette[signed ? "SIGNED" : "SHARE"]})`;
  const grid = html(
    "div",
    {
      class: "grid",
      style: `--least:${columns.length * cell}px;--most:${most};--high:${height}px`,
    },
    html("div", { class: "rows" }, rows.map(label)),
    html("div", { class: "cells" }, cellsImage(chart), overlay(chart)),
    html("div", { class: "columns" }, columns.map(label)),
    html(
      "div",
      { class: "across" },
      html("span", {}, chart.across),
      html("span", {}, ends[0], html("i", { class: "ramp", style: ramp }), ends[1]),
    ),
  );
  const frame = { class: "scroll", tabindex: 0, role: "group", "aria-label": chart.title };
  return figure(chart, signed ? "" : "wide", html("div", frame, grid));
}
