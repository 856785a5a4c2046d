"use strict";
// Names reach the page only as text nodes and attribute values, never as markup.

async function unpack(element) {
  const packed = Uint8Array.from(atob(element.textContent), (byte) => byte.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function append(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// As in `numbers.rs`.
function size(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  let [value, unit] = [bytes / 1e3, 0];
  while (value >= 999.5) [value, unit] = [value / 1e3, unit + 1];
  return `${value.toPrecision(3)} ${["kB", "MB", "GB", "TB", "PB", "EB"][unit]}`;
}

async function drawSizes() {
  const ROWS = 25;
  const TITLES = ["binaries", "source files", "templates"];
  const [SEGMENT, BYTES] = [3, 4];
  const [data, trail, picture, legend] = ["facts", "trail", "sizes", "legend"].map(
    (id) => document.getElementById(id),
  );
  if (!data) return;
  const { levels, segments, facts } = await unpack(data);
  // What has been picked of each level, and last of the segments.
  const picked = [undefined, undefined, undefined, undefined];
  let level = 0;

  function addButton(parent, textContent, action, properties = {}) {
    const button = append(parent, "button", { textContent, ...properties });
    button.addEventListener("click", () => {
      action();
      draw(ROWS);
    });
    return button;
  }

  function sumBy(column, some) {
    const sums = new Map();
    for (const fact of some) sums.set(fact[column], (sums.get(fact[column]) ?? 0) + fact[BYTES]);
    return sums;
  }

  // Shows what lies in a row: the next level that is still open.
  function open(index) {
    const next = levels.map((_, step) => (level + step + 1) % levels.length).find(
      (other) => other !== level && picked[other] === undefined,
    );
    return next === undefined ? undefined : () => ([picked[level], level] = [index, next]);
  }

  function drawTrail() {
    trail.replaceChildren();
    levels.forEach((_, at) => {
      const tab = addButton(trail, TITLES[at], () => ([level, picked[at]] = [at, undefined]));
      tab.setAttribute("aria-pressed", at === level);
    });
    picked.forEach((index, at) => {
      if (index === undefined) return;
      const name = at === SEGMENT ? segments[index][0] : levels[at][index];
      const leave = () => ([picked[at], level] = [undefined, at === SEGMENT ? level : at]);
      addButton(trail, `in ${name} \u00d7`, leave, { className: "picked", title: "Show the others too" });
    });
    if (picked.every((index) => index === undefined)) {
      append(trail, "span", { className: "faint", textContent: "Click a name to open it, or a target to show it alone." });
    }
    trail.hidden = false;
  }

  function drawRow(index, total, largest, own) {
    const [name, action] = [levels[level][index], open(index)];
    if (action) addButton(picture, name, action, { className: "name" });
    else append(picture, "span", { className: "name", textContent: name });
    append(picture, "span", { className: "faint", textContent: size(total) });
    const bar = append(picture, "div");
    for (const [segment, bytes] of [...sumBy(SEGMENT, own)].sort((a, b) => a[0] - b[0])) {
      const [target, style] = segments[segment];
      const block = append(bar, "i", { title: `${target}: ${size(bytes)}` });
      block.style.cssText = `${style};width:${(bytes * 100) / largest}%`;
      append(block, "b", { textContent: target });
      block.addEventListener("click", () => {
        picked[SEGMENT] = segment;
        action?.();
        draw(ROWS);
      });
    }
  }

  function drawLegend(some) {
    legend.replaceChildren();
    for (const [segment, bytes] of [...sumBy(SEGMENT, some)].sort((a, b) => a[0] - b[0])) {
      const [name, style] = segments[segment];
      const toggle = () => (picked[SEGMENT] = picked[SEGMENT] === segment ? undefined : segment);
      const button = addButton(append(legend, "li"), "", toggle);
      button.setAttribute("aria-pressed", picked[SEGMENT] === segment);
      append(button, "i").style.cssText = style;
      button.append(`${name} `);
      append(button, "span", { className: "faint", textContent: size(bytes) });
    }
  }

  function draw(most) {
    const isPicked = (fact, at) => picked[at] === undefined || fact[at] === picked[at];
    const ofAnyTarget = facts.filter((fact) => levels.every((_, at) => isPicked(fact, at)));
    const shown = ofAnyTarget.filter((fact) => isPicked(fact, SEGMENT));
    const rows = [...sumBy(level, shown)].sort((a, b) => b[1] - a[1]);
    const own = new Map(rows.slice(0, most).map(([index]) => [index, []]));
    for (const fact of shown) own.get(fact[level])?.push(fact);
    picture.replaceChildren();
    for (const [index, total] of rows.slice(0, most)) drawRow(index, total, rows[0][1] || 1, own.get(index));
    if (rows.length > most) {
      const textContent = `${(rows.length - most).toLocaleString("en")} more`;
      append(picture, "button", { className: "name", textContent }).addEventListener("click", () => draw(most * 8));
      const rest = rows.slice(most).reduce((sum, [, total]) => sum + total, 0);
      append(picture, "span", { className: "faint", textContent: size(rest) });
    }
    drawTrail();
    drawLegend(ofAnyTarget);
  }

  draw(ROWS);
}

async function listKernels() {
  const PAGE = 50;
  const [data, search, partial, count, more] = ["data", "search", "partial", "count", "more"].map(
    (id) => document.getElementById(id),
  );
  if (!data) return;
  const body = document.querySelector("#kernels tbody");

  const { places, gpus, rows } = await unpack(data);
  let matches = rows;

  function addRow([name, mangled, index, , code]) {
    const { binary, sources, has, lacks } = places[index];
    const row = body.insertRow();
    const cells = [name, binary, has, code].map((text) => {
      const cell = row.insertCell();
      cell.textContent = text;
      return cell;
    });
    cells[0].title = mangled;
    if (sources) {
      const [first, ...others] = sources.split(" ");
      append(cells[1], "small", { textContent: others.length ? `${first} and ${others.length} more` : first, title: sources });
    }
    if (lacks) {
      const gap = append(cells[2], "em");
      const lacking = lacks.split(" ").length;
      gap.textContent = lacking > 4 ? `lacks ${lacking} others` : `lacks ${lacks}`;
      gap.title = lacks;
    }
  }

  function showMore(number) {
    matches.slice(body.rows.length, body.rows.length + number).forEach(addRow);
    const [found, all] = [matches, rows].map((list) => list.length.toLocaleString("en"));
    count.textContent = matches.length === rows.length ? `${all} rows, one for each kernel of each binary` : `${found} of ${all}`;
    more.hidden = body.rows.length === matches.length;
  }

  function filter() {
    const words = search.value.split(/\s+/).filter(Boolean);
    matches = partial.checked ? rows.filter((row) => places[row[2]].lacks) : rows;
    for (const word of words) {
      const literal = word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      const pattern = new RegExp(literal, "i");
      // A GPU is a whole word, so that A10 does not find the A100. MI300 does find the MI300X.
      const gpu = new RegExp(`(^| )${literal}[a-z]?( |$)`, "i");
      const serving = new Set(Object.keys(gpus).filter((target) => gpu.test(gpus[target])));
      const inPlace = places.map(
        ({ binary, sources, has }) =>
          [binary, sources, has].some((text) => pattern.test(text)) || has.split(" ").some((it) => serving.has(it)),
      );
      matches = matches.filter((row) => inPlace[row[2]] || pattern.test(row[0]) || pattern.test(row[1]));
    }
    body.replaceChildren();
    showMore(PAGE);
  }

  for (const control of [search, partial]) {
    control.addEventListener("input", filter);
    control.disabled = false;
  }
  more.addEventListener("click", () => showMore(10 * PAGE));
  search.value = new URLSearchParams(`words=${location.hash.slice(1)}`).get("words");
  filter();
}

drawSizes();
listKernels();
