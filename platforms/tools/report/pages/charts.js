// What the pages are built from. Text only ever enters as text nodes and attribute values.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const colours = ['#2563a8', '#c8501e', '#2e8b57', '#8a4fb0', '#b8920a', '#1a9aa5', '#c2417f', '#5b6577', '#111111'];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(3)) if (child !== null && child !== false) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const card = (title, ...children) => html('section', {}, html('h3', {}, title), children);
const wide = (section) => fill(section, {class: 'wide'}, []);
const note = (...children) => html('p', {class: 'note'}, children);
const code = (text) => html('code', {}, text);

const sum = (values) => values.reduce((a, b) => a + b, 0);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const short = (value) => (value >= 1e7 ? Number(value.toPrecision(3)).toExponential() : String(Number(value.toPrecision(3))));
const whole = (value) => value.toLocaleString('en-US');
const percent = (share) => (share === undefined ? '-' : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`);
const scaled = (step, units) => (value) => {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; ++unit) value /= step;
  return `${short(value)} ${units[unit]}`;
};
const time = scaled(1000, ['ns', 'µs', 'ms', 's']);
const energy = scaled(1000, ['nJ', 'µJ', 'mJ', 'J']);
const bytes = scaled(1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);

const kPtxWarning = 'Timing from PTX is much less accurate than timing from SASS.';

// A heading that starts with '>' is of numbers.
function table(headings, rows) {
  const kind = (column) => ({class: headings[column].startsWith('>') ? 'number' : ''});
  return html('table', {},
    html('tr', {}, headings.map((heading, column) => html('th', kind(column), heading.replace(/^>/, '')))),
    rows.map((row) => html('tr', {}, row.map((cell, column) => html('td', kind(column), cell)))));
}

const bar = (share, hot) =>
  html('div', {class: 'track'}, html('div', {class: hot ? 'hot' : '', style: `width:${100 * Math.min(share, 1)}%`}));

// Rows of [label, share, text]. The longest stands out.
function bars(rows) {
  const longest = most(rows.map((row) => row[1]));
  return html('div', {class: 'bars'}, rows.map(([label, share, text]) =>
    [html('span', {}, label), bar(share, share === longest), html('span', {class: 'number'}, text ?? percent(share))]));
}

// Its ticks, and where a value lies from 0 to 1. With `names`, values are their indices.
function axisFor({log, names, zero, max, format = short}, values) {
  if (names) {
    const every = Math.ceil(names.length / 8);
    return {at: (v) => (v + 0.5) / names.length, ticks: names.map((name, i) => [i, name]).filter(([i]) => i % every === 0)};
  }
  const warp = log ? Math.log10 : (v) => v;
  let low = zero ? 0 : warp(least(values));
  let high = warp(max ?? most(values));
  if (high <= low) [low, high] = [zero ? 0 : low - 1, high + 1];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = log ? Math.ceil((high - low) / 6) : power * [1, 2, 5, 10].find((m) => (high - low) / (m * power) <= 6);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step - 1e-9)];
  const ticks = Array.from({length: last - first + 1}, (_, i) => (first + i) * step).map((t) => (log ? 10 ** t : t));
  return {at: (v) => (warp(v) / step - first) / (last - first), ticks: ticks.map((t) => [t, format(t)])};
}

// Each series has points of [x, y, tooltip], and any of name, colour, line and dots (a radius).
function plot({x, y, series, width = 480, height = 260}) {
  const [left, right, top, bottom] = [66, width - 30, 10, height - 36];
  const points = series.flatMap((each) => each.points);
  const [across, up] = [axisFor(x, points.map((p) => p[0])), axisFor(y, points.map((p) => p[1]))];
  const px = (v) => (left + across.at(v) * (right - left)).toFixed(1);
  const py = (v) => (bottom - up.at(v) * (bottom - top)).toFixed(1);
  const colourOf = (each) => each.colour ?? colours[series.indexOf(each) % colours.length];
  const picture = svg('svg', {viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': `${y.label} against ${x.label}`},
    up.ticks.map(([v, text]) => [svg('line', {x1: left, x2: right, y1: py(v), y2: py(v), stroke: '#e4e7ed'}),
      svg('text', {x: left - 5, y: py(v), dy: 4, 'text-anchor': 'end'}, text)]),
    across.ticks.map(([v, text]) => [svg('line', {x1: px(v), x2: px(v), y1: top, y2: bottom, stroke: '#e4e7ed'}),
      svg('text', {x: px(v), y: bottom + 14, 'text-anchor': 'middle'}, text)]),
    svg('text', {x: (left + right) / 2, y: height - 4, 'text-anchor': 'middle'}, x.label),
    svg('text', {transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, 'text-anchor': 'middle'}, y.label),
    series.map((each) => [
      Boolean(each.line) && svg('polyline', {points: each.points.map((p) => `${px(p[0])},${py(p[1])}`).join(' '),
        fill: 'none', stroke: colourOf(each), 'stroke-width': 1.6}),
      each.dots ? each.points.map((p) =>
        svg('circle', {cx: px(p[0]), cy: py(p[1]), r: each.dots, fill: colourOf(each)}, svg('title', {}, p[2] ?? ''))) : []]));
  return [picture, html('div', {class: 'legend'}, series.filter((each) => each.name).map((each) =>
    html('span', {}, html('i', {style: `background:${colourOf(each)}`}), each.name)))];
}

// Builds its contents when it is first opened.
function folded(title, open, build) {
  const details = html('details', {}, html('summary', {}, title));
  const show = () => details.children.length === 1 && fill(details, {}, [build()]);
  details.addEventListener('toggle', show);
  details.open = open;
  if (open) show();
  return details;
}
