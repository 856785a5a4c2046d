"use strict";
// Names reach the page only as text nodes and attribute values, never as markup.
(async () => {
  const PAGE = 50;
  const [data, search, partial, count, more] = ["data", "search", "partial", "count", "more"].map(
    (id) => document.getElementById(id),
  );
  if (!data) return;
  const body = document.querySelector("#kernels tbody");

  const packed = Uint8Array.from(atob(data.textContent), (byte) => byte.charCodeAt(0));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { places, rows } = await new Response(unpacked).json();
  let matches = rows;

  function addRow([name, mangled, index, , size]) {
    const { binary, has, lacks } = places[index];
    const row = body.insertRow();
    const cells = [name, binary, has, size].map((text) => {
      const cell = row.insertCell();
      cell.textContent = text;
      return cell;
    });
    cells[0].title = mangled;
    if (lacks) {
      const gap = cells[2].appendChild(document.createElement("em"));
      const lacking = lacks.split(" ").length;
      gap.textContent = lacking > 4 ? `lacks ${lacking} others` : `lacks ${lacks}`;
      gap.title = lacks;
    }
  }

  function showMore(number) {
    matches.slice(body.rows.length, body.rows.length + number).forEach(addRow);
    const [found, all] = [matches, rows].map((list) => list.length.toLocaleString("en"));
    count.textContent = matches.length === rows.length ? `${all} in all` : `${found} of ${all}`;
    more.hidden = body.rows.length === matches.length;
  }

  function filter() {
    const words = search.value.split(/\s+/).filter(Boolean);
    matches = partial.checked ? rows.filter((row) => places[row[2]].lacks) : rows;
    for (const word of words) {
      const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
      const inPlace = places.map(({ binary, has }) => pattern.test(binary) || pattern.test(has));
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
})();
