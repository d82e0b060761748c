// Keeps the labels of a plot apart, and leads from a point to its row and back.
function setUpPlot(plot, { table, rows, reveal }) {
  const ring = plot.querySelector(".ring"), readout = plot.parentElement.querySelector(".readout");
  const labels = [...plot.querySelectorAll(".label")];
  const plotted = new Map(rows.filter((row) => row.dataset.place).map((row) => [row.dataset.row, row]));
  const points = [...plotted.values()].map((row) => [row, ...row.dataset.place.split(",").map((each) => each / 100)]);
  let picked;

  // A name sits at a corner of its point, or is left out. Any other label moves as far as it must.
  function* offsets(label, width, height) {
    if (label.matches(".name")) return yield* [[-width / 2 - 5, height / 2 + 5], [width / 2 + 5, -height / 2 - 5]];
    for (let radius = label.matches(".chosen") ? 31 : 15; radius < 400; radius += 4) {
      for (let turn = 0; turn < 2 * Math.PI; turn += 6 / radius) yield [radius * Math.sin(turn), -radius * Math.cos(turn)];
    }
  }

  function placeLabels() {
    const { clientWidth: across, clientHeight: down } = plot;
    const pointOf = (label) => plotted.get(label.dataset.row).dataset.place.split(",").map(Number);
    const taken = labels.map(pointOf).map(([x, y]) => [(x * across) / 100, (y * down) / 100, 6, 6]);
    let leaders = "";
    labels.forEach((label, number) => {
      label.hidden = false;
      const [x, y] = taken[number], { offsetWidth: width, offsetHeight: height } = label;
      const isFree = (left, top) =>
        Math.abs(left - across / 2) <= (across - width) / 2 && Math.abs(top - down / 2) <= (down - height) / 2 + 3 &&
        taken.every(([x, y, w, h]) => Math.abs(left - x) > (width + w) / 2 + 1 || Math.abs(top - y) > (height + h) / 2 + 1);
      for (const [right, below] of offsets(label, width, height)) {
        if (!isFree(x + right, y + below)) continue;
        taken.push([x + right, y + below, width, height]);
        label.style.translate = `${right - width / 2}px ${below - height / 2}px`;
        if (!label.matches(".name")) leaders += `M${pointOf(label)}l${(100 * right) / across},${(100 * below) / down}`;
        return;
      }
      label.hidden = true;
    });
    plot.querySelector(".leaders").setAttribute("d", leaders);
  }

  function rowAt({ target, clientX, clientY }) {
    if (target.closest(".label")) return plotted.get(target.closest(".label").dataset.row);
    const box = plot.getBoundingClientRect();
    let nearest, least = 24; // pixels
    for (const [row, x, y] of points) {
      const distance = Math.hypot(box.left + x * box.width - clientX, box.top + y * box.height - clientY) - 2 * (row === picked);
      if (distance < least) [nearest, least] = [row, distance];
    }
    return nearest;
  }

  function pick(row) {
    if (!row) return;
    picked?.classList.remove("picked");
    (picked = row).classList.add("picked");
    for (const label of labels) label.classList.toggle("picked", label.dataset.row === row.dataset.row);
    [ring.style.left, ring.style.top] = row.dataset.place.split(",").map((each) => `${each}%`);
    ring.hidden = false;
    const [number, ...cells] = [...row.cells].map((cell) => cell.textContent);
    const told = cells.map((text, at) => {
      const heading = table.tHead.rows[0].cells[at + 1];
      return heading.matches(".text") ? text : `${heading.textContent}\u00a0${text}`;
    });
    readout.textContent = `#${number} ${told.join(" · ")}`;
    return row;
  }

  plot.onmousemove = (event) => (plot.style.cursor = pick(rowAt(event)) ? "pointer" : "");
  plot.onclick = (event) => pick(rowAt(event)) && reveal(picked);
  table.tBodies[0].onclick = ({ target }) => {
    if (target.matches("button") && pick(target.closest("tr"))) plot.scrollIntoView({ block: "center" });
  };
  new ResizeObserver(placeLabels).observe(plot);
}
