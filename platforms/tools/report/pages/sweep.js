// The page of `gputlm sweep`.

const kMostRows = 2000;
const kMaxListedPoints = 8;
const kMaxRangeRows = 100;
const kMaxRangeColumns = 12;
const done = data.runs.filter((run) => run.status === 'ok');
const others = data.runs.filter((run) => run.status !== 'ok');
const label = (run) => data.keys.map((key) => `${key} = ${run.settings[key]}`).join(', ');
const usesPtx = (run) => run.ptx_kernels.length > 0;
const formatIsa = (run) => run.isa.join(' + ').toUpperCase();
const formatTooltip = (run) => `${label(run)} (${formatIsa(run)})`;
const geometricMean = (values) => Math.exp(sum(values.map(Math.log)) / values.length);
const area = (mm2) => `${mm2.toFixed(0)} mm²`;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) (groups.get(keyOf(item)) ?? groups.set(keyOf(item), []).get(keyOf(item))).push(item);
  return groups;
}

// Only runs that agree in every other key show a key's effect, so only those are joined or averaged.
function sensitivity(runs, key) {
  const values = [...groupBy(runs, (run) => run.settings[key])];
  if (key in runs[0].numbers) values.sort((a, b) => a[1][0].numbers[key] - b[1][0].numbers[key]);
  const places = new Map(values.map(([value], i) => [value, i]));
  const point = (run) => [places.get(run.settings[key]), run.time_ns, formatTooltip(run)];
  const rest = (run) => JSON.stringify(data.keys.filter((other) => other !== key).map((other) => run.settings[other]));
  const lines = [...groupBy(runs, rest).values()]
    .map((alike) => [...new Map(alike.map((run) => [run.settings[key], point(run)])).values()].sort((a, b) => a[0] - b[0]))
    .filter((line) => line.length > 1);
  const whole = lines.filter((line) => line.length === values.length);
  const means = whole.length > 1 ? values.map(([value], i) => [i, geometricMean(whole.map((line) => line[i][1])), `${key} = ${value}`]) : [];
  const effects = lines.map((line) => most(line.map((p) => p[1])) / least(line.map((p) => p[1])));
  return card(`Time against ${key}`,
    plot({x: {label: key, names: values.map(([value]) => value)}, y: {label: 'time', zero: true, format: time}, series: [
      ...lines.map((points) => ({colour: '#c3d1e4', line: true, points})),
      {name: 'runs, joined where only this key differs', colour: '#8aa5c8', dots: 3, points: runs.map(point)},
      {name: means.length > 0 && 'geometric mean of the whole lines', colour: colours[0], line: true, dots: 4, points: means}]}),
    note(lines.length === 0 ? 'No two runs differ in this key alone, so the others have a part in any trend.'
      : `Alone, it changes the time by a factor of ${short(least(effects))} to ${short(most(effects))}.`));
}

function pareto(runs, cost, name, format) {
  const point = (run) => [run[cost], run.time_ns, `${formatTooltip(run)}: ${time(run.time_ns)}, ${format(run[cost])}`];
  const front = runs.filter((run) => run[`pareto_${name}`]).sort((a, b) => a[cost] - b[cost]);
  return card(`Time against ${name}`,
    plot({x: {label: name, format}, y: {label: 'time', zero: true, format: time}, series: [
      {name: 'beaten on both', colour: '#9db4d1', dots: 3, points: runs.filter((run) => !run[`pareto_${name}`]).map(point)},
      {name: 'Pareto front', colour: colours[1], line: true, dots: 4, points: front.map(point)}]}),
    table([...data.keys, 'ISA', '>Time', `>${name}`], front.map((run) =>
      [...data.keys.map((key) => run.settings[key]), formatIsa(run), time(run.time_ns), format(run[cost])])));
}

function renderPtxKernels(runs) {
  const ptxRuns = runs.filter(usesPtx);
  if (ptxRuns.length === 0) return [];
  const uses = ptxRuns.flatMap((run) => run.ptx_kernels.map((kernel) => ({run, kernel})));
  const rows = [...groupBy(uses, ({kernel}) => JSON.stringify(kernel)).values()].slice(0, kMostRows).map((group) =>
    [code(group[0].kernel.name), group.length === runs.length ? 'all' : formatPoints(group.map(({run}) => run)), group[0].kernel.why_ptx]);
  return [html('p', {class: 'warning'}, `${ptxRuns.length} of ${runs.length} runs have kernels that ran from PTX. ${kPtxWarning}`),
    html('section', {}, table(['Kernel that ran from PTX', 'Points', 'Reason'], rows)), html('p', {})];
}

function formatPoints(runs) {
  const omittedCount = runs.length - kMaxListedPoints;
  return runs.slice(0, kMaxListedPoints).map(label).join('; ') + (omittedCount > 0 ? `; and ${omittedCount} more` : '');
}

// The time of each NVTX range at each point, and its speed-up over the first point.
function renderRanges(runs) {
  const shownRuns = runs.slice(0, kMaxRangeColumns);
  const entries = shownRuns.flatMap((run) => (run.ranges ?? []).filter((range) => range.time_ns > 0).map((range) => ({run, range})));
  const rows = [...groupBy(entries, ({range}) => range.path)].map(([path, group]) =>
    ({path, times: shownRuns.map((run) => sum(group.filter((entry) => entry.run === run).map(({range}) => range.time_ns)))}));
  if (rows.length === 0) return [];
  const longest = new Set([...rows].sort((a, b) => most(b.times) - most(a.times)).slice(0, kMaxRangeRows));
  const formatCell = (ns, i, times) => (ns === 0 ? '-' : time(ns) + (i > 0 && times[0] > 0 ? ` (${(times[0] / ns).toFixed(2)}×)` : ''));
  const isTruncated = rows.length > kMaxRangeRows || runs.length > kMaxRangeColumns;
  return [wide(card('Time of each NVTX range',
    table(['Range', ...shownRuns.map((run) => `>${label(run) || 'Time'}`)],
      rows.filter((row) => longest.has(row)).map(({path, times}) => [code(path), ...times.map(formatCell)])),
    note('In parentheses is the speed-up over the first column.', isTruncated && ' ranges.csv has the other ranges and points.')))];
}

function workload([name, runs]) {
  const fastest = [...runs].sort((a, b) => a.time_ns - b.time_ns).slice(0, kMostRows);
  return [html('h2', {}, name), ...renderPtxKernels(runs),
    html('div', {class: 'cards halves'}, data.keys.map((key) => sensitivity(runs, key)),
      pareto(runs, 'area_mm2', 'area', area), pareto(runs, 'energy_nj', 'energy', energy), renderRanges(runs)),
    folded(`The ${fastest.length} fastest runs of ${name}`, false, () => html('section', {},
      table([...data.keys, 'ISA', '>Time', '>Energy', '>Area', '>L2 hits', '>DRAM busy'], fastest.map((run) =>
        [...data.keys.map((key) => run.settings[key]), formatIsa(run), time(run.time_ns), energy(run.energy_nj), area(run.area_mm2),
          percent(run.metrics.l2_hit_rate), percent(run.metrics.dram_utilization)]))))];
}

document.title = `Sweep ${data.name}`;
fill(document.body, {}, [html('h1', {}, document.title),
  html('p', {}, `${done.length} of ${data.runs.length} runs have results. Time and energy are those of ` +
    `${data.measure === 'kernels' ? 'the kernels' : 'the whole run'}; energy and area are first-order estimates.`),
  done.some((run) => run.sampled) && html('p', {class: 'warning'},
    `${done.filter((run) => run.sampled).length} of them were sampled, so their times are estimates too.`),
  note('Every run has ', code(Object.entries(data.fixed).map(([key, value]) => `${key} = ${value}`).join(', ')), ', unless it varies.'),
  [...groupBy(done, (run) => run.workload)].map(workload),
  others.length > 0 && [html('h2', {}, 'Without a result'), html('section', {},
    table(['Workload', 'Point', 'Status', 'Cause'], others.slice(0, kMostRows).map((run) => [run.workload, label(run), run.status, code(run.error)])))]]);
