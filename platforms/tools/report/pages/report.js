// The page of `gputlm run --report`.

const kHotRows = 12;
const kMaxInitialRangeRows = 30;
const words = (name) => name.replaceAll('_', ' ');
const usesPtx = (kernel) => kernel.longest.isa === 'ptx';
const cyclesOf = (row) => row.issue_cycles + sum(Object.values(row.stalls));

function utilisation({metrics}) {
  const rows = data.metrics.filter((m) => m.resource && metrics[m.name] >= 0.0005);
  return card('Utilisation', bars(rows.map((m) => [m.resource.replace(/^the /, ''), metrics[m.name]])),
    note('Of each unit\'s peak, over the whole kernel. Idle units are left out.'));
}

function stalls({metrics}) {
  const label = ({name, description}) => html('span', {title: `Cycles ${description}`}, words(name));
  const rows = [...data.stall_reasons.map((reason) => [label(reason), metrics[`scheduler.stall_${reason.name}`]]),
    ['no block', metrics['scheduler.stall_no_block']]].filter(([, cycles]) => cycles > 0).sort((a, b) => b[1] - a[1]);
  const all = metrics['scheduler.cycles'];
  return card('Where the schedulers\' cycles go',
    bars([['issue', metrics['sm.issue_cycles']], ...rows].map(([name, cycles]) => [name, cycles / all])),
    note(`${whole(all)} cycles. "No block" is the launch, the tail, and SMs that the grid leaves empty.`));
}

function occupancy({longest, metrics}) {
  const {max_warps: slots, warp_size: lanes, count} = data.config.sm;
  const volume = (size) => size[0] * size[1] * size[2];
  const warps = longest.blocks_per_sm * Math.ceil(volume(longest.block) / lanes);
  return card('Occupancy', bars([['possible', warps / slots], ['reached', metrics.occupancy ?? 0]]),
    table(['Longest launch', '>'], [
      ['Grid and block', `${longest.grid.join('×')} of ${longest.block.join('×')}`],
      ['Registers a thread', String(longest.registers_per_thread)],
      ['Shared memory a block', bytes(longest.shared_bytes_per_block)],
      ['Blocks on an SM', `${longest.blocks_per_sm}, by ${longest.occupancy_limit}`],
      ['Waves', short(volume(longest.grid) / (longest.blocks_per_sm * count))]]));
}

function roofline({metrics, time_ns: ns, timed_share: share}, profile) {
  const flops = Object.entries(profile?.flops ?? {}).filter(([, count]) => count > 0).sort((a, b) => b[1] - a[1]);
  if (flops.length === 0) return card('Roofline', note('The kernel has no floating-point adds or multiplies.'));
  const [precision, count] = [flops[0][0], flops[0][1] / share];
  const peak = data.peaks[precision];
  const levels = [['DRAM', metrics['dram.bytes_read'] + metrics['dram.bytes_written'], data.peaks.dram],
    ['L2', 32 * (metrics['l2.sector_hits'] + metrics['l2.sector_misses']), data.peaks.l2]];
  const intensities = levels.flatMap(([, moved, rate]) => (moved > 0 ? [count / moved, peak / rate] : [peak / rate]));
  const [low, high] = [10 ** Math.floor(Math.log10(least(intensities) / 2)), 10 ** Math.ceil(Math.log10(most(intensities) * 2))];
  const series = levels.flatMap(([name, moved, rate], i) => [
    {name: `${name}, ${short(rate)} GB/s`, colour: colours[i], line: true, points: [[low, low * rate], [peak / rate, peak], [high, peak]]},
    {colour: colours[i], dots: 5, points: moved > 0 ? [[count / moved, count / ns, `${short(count / moved)} FLOP for each byte of ${name}`]] : []}]);
  return card('Roofline', plot({x: {label: 'FLOP a byte', log: true}, y: {label: 'GFLOP/s', log: true}, series}),
    note(`${short(count / ns)} of ${short(peak)} GFLOP/s in ${precision}. A level that moved no bytes has no dot.`));
}

function memory({metrics: m, time_ns: ns}) {
  const box = (x, y, name, detail) => [svg('rect', {x, y, width: 84, height: 56, rx: 5, fill: '#e8eff8', stroke: colours[0]}),
    svg('text', {x: x + 42, y: y + 24, 'text-anchor': 'middle', 'font-weight': 600, 'font-size': 13}, name),
    svg('text', {x: x + 42, y: y + 41, 'text-anchor': 'middle'}, detail)];
  const label = (x, y, text, anchor = 'middle') => svg('text', {x, y, 'text-anchor': anchor}, text);
  const wire = (x1, y1, x2, y2) => svg('line', {x1, y1, x2, y2, stroke: '#8b95a7', 'stroke-width': 2});
  const hop = (x, read, written) => [wire(x, 48, x + 88, 48), label(x + 44, 26, `← ${bytes(read)}`),
    label(x + 44, 40, `${short(read / ns)} GB/s`), label(x + 44, 64, `→ ${bytes(written)}`), label(x + 44, 78, `${short(written / ns)} GB/s`)];
  const link = (direction) => (m[`pcie_${direction}.data_bytes`] ?? 0) + (m[`nvlink_${direction}.data_bytes`] ?? 0);
  return card('Memory', svg('svg', {viewBox: '0 0 604 220', role: 'img', 'aria-label': 'Traffic between the memories'},
    box(2, 20, 'SMs', `IPC ${short(m.ipc ?? 0)}`), box(174, 20, 'L1', `${percent(m.l1_hit_rate)} hits`),
    box(346, 20, 'L2', `${percent(m.l2_hit_rate)} hits`), box(518, 20, 'DRAM', `${percent(m.dram_utilization)} busy`),
    wire(86, 48, 174, 48), label(130, 26, whole(m['l1.global_accesses'])), label(130, 40, 'accesses'),
    label(130, 64, whole(m['l1.global_lines'])), label(130, 78, 'lines'),
    hop(258, 32 * (m['l1.sector_misses'] + m['l1.sectors_prefetched']), 32 * m['l1.sectors_written']),
    hop(430, m['dram.bytes_read'], m['dram.bytes_written']),
    wire(44, 76, 44, 150), box(2, 150, 'Shared', `${percent(m['l1.shared_accesses'] > 0 ? 1 - m['l1.shared_accesses'] / m['l1.shared_wavefronts'] : undefined)} replays`),
    label(52, 112, `${whole(m['l1.shared_accesses'])} accesses`, 'start'), label(52, 126, `${whole(m['l1.shared_wavefronts'])} cycles`, 'start'),
    wire(388, 76, 388, 150), box(346, 150, 'Links', 'PCIe, NVLink'),
    label(396, 112, `↑ ${bytes(link('in'))}`, 'start'), label(396, 126, `↓ ${bytes(link('out'))}`, 'start')));
}

function breakdown(title, parts, format) {
  const rows = Object.entries(parts).filter(([name, value]) => name !== 'total' && value > parts.total / 2000);
  return card(`${title}: ${format(parts.total)}`, bars(rows.map(([name, value]) => [name, value / parts.total, format(value)])),
    note('A first-order estimate.'));
}

function hot(title, rows, headings, describe) {
  const all = sum(rows.map(cyclesOf));
  const hottest = [...rows].sort((a, b) => cyclesOf(b) - cyclesOf(a)).slice(0, kHotRows);
  const reasons = (row) => [['issue', row.issue_cycles], ...Object.entries(row.stalls)].sort((a, b) => b[1] - a[1]).slice(0, 2)
    .map(([name, cycles]) => `${words(name)} ${percent(cycles / cyclesOf(row))}`).join(', ');
  return wide(card(title, table([...headings, '>Executed', '>Cycles', '', 'Of those'], hottest.map((row) =>
    [...describe(row), whole(row.executed), percent(cyclesOf(row) / all), bar(cyclesOf(row) / cyclesOf(hottest[0])), reasons(row)])),
  note('A wait is charged to the instruction that needs the result.')));
}

function hotCode(profile) {
  if (!profile) return [];
  const place = ({file, line, inlined_at: caller}) => `${file.split('/').pop()}:${line}${caller ? `, in ${place(caller)}` : ''}`;
  return [profile.lines.length > 0 ? hot('Hot source lines', profile.lines, ['Line', 'Source'], (row) => [place(row.source), code(row.text ?? '')])
    : wide(card('Hot source lines', note('Compile with -lineinfo to see them.'))),
  hot('Hot instructions', profile.instructions, [profile.isa === 'ptx' ? '>Line' : '>Offset', 'Instruction'],
    (row) => [profile.isa === 'ptx' ? String(row.input_line) : `0x${row.input_line.toString(16)}`, code(row.text)])];
}

function activity(title, {ns, series}, from, to, width) {
  const inside = ns.slice(1).map((_, i) => i).filter((i) => ns[i + 1] > from && ns[i] < to);
  if (inside.length < 4) return card(title, note('Too short for the samples of this run.'));
  const steps = (shares) => inside.flatMap((i) => [[Math.max(ns[i], from) - from, shares[i]], [Math.min(ns[i + 1], to) - from, shares[i]]]);
  const lines = data.metrics.filter((m) => m.resource in series).map((m, i) => ({name: m.resource.replace(/^the /, ''), line: true,
    colour: colours[i], points: steps(series[m.resource])})).filter((each) => each.points.some((p) => p[1] > 0.02));
  if (lines.length === 0) return card(title, note('Idle.'));
  const top = most(lines.flatMap((each) => each.points.map((p) => p[1])));
  return card(title, plot({x: {label: 'time', zero: true, format: time}, y: {label: 'busy', zero: true, max: Math.max(top, 0.1), format: (v) => `${short(100 * v)}%`},
    series: lines, width, height: 220}));
}

function kernelDetails(run, kernel) {
  const profile = run.profiles.find((each) => each.identity === kernel.identity);
  const {device, start_ns: start, end_ns: end} = kernel.longest;
  const spent = (nj) => `${energy(nj)}, ${short(nj / kernel.time_ns)} W`;
  return [kernel.short_name !== kernel.demangled_name && html('p', {class: 'full-name'}, code(kernel.demangled_name)),
    html('p', {class: 'verdict'}, html('strong', {}, kernel.cause), ' ', kernel.advice),
    usesPtx(kernel) && html('p', {class: 'warning'}, `It ran from PTX${kernel.longest.why_ptx ? ` because ${kernel.longest.why_ptx}` : ''}.`),
    kernel.sampled && html('p', {class: 'warning'}, `It was sampled, so its figures are estimates, and its time is good to about ${short(100 * kernel.error)}%. Its hot lines and its activity are those of the part that was timed.`),
    kernel.overlapped && html('p', {class: 'warning'}, 'It shared the GPU with other kernels, whose work is in all but its hot lines and instructions.'),
    html('div', {class: 'cards'}, utilisation(kernel), stalls(kernel), occupancy(kernel)), html('p', {}),
    html('div', {class: 'cards halves'}, roofline(kernel, profile), memory(kernel),
      activity('Activity in its longest launch', run.activity.find((each) => each.device === device), start, end, 560),
      breakdown('Energy', kernel.energy_nj, spent), hotCode(profile))];
}

function links(run) {
  const used = run.links.filter((link) => link.counters.wire_bytes > 0).sort((a, b) => b.counters.busy_ns - a.counters.busy_ns);
  return card('Links', table(['From', 'To', 'Kind', '>Data', '>Busy', ''], used.map(({from, to, kind, lanes, links: count, counters}) =>
    [from, to, kind === 'pcie' ? `PCIe ×${lanes}` : `NVLink ×${count}`, bytes(counters.data_bytes),
      percent(counters.busy_ns / run.time_ns), bar(counters.busy_ns / run.time_ns)])));
}

// `ranges` has each range before those nested in it. Returns the outermost, with their `children`.
function buildRangeTree(ranges) {
  const ancestors = [{children: []}];
  for (const range of ranges) {
    ancestors[range.depth + 1] = {...range, children: []};
    ancestors[range.depth].children.push(ancestors[range.depth + 1]);
  }
  return ancestors[0].children;
}

function renderRanges(ranges, totalTime) {
  const roots = buildRangeTree(ranges);
  // Ranges that have nested ranges start expanded, level by level, while the table stays short.
  let rowCount = roots.length;
  for (let level = roots; level.length > 0; level = level.flatMap((range) => range.children)) {
    const parents = level.filter((range) => range.children.length > 0);
    rowCount += sum(parents.map((range) => range.children.length + range.kernels.length));
    if (rowCount > kMaxInitialRangeRows) break;
    for (const range of parents) range.isExpanded = true;
  }
  const section = html('section', {});
  const indent = (depth, content) => html('div', {style: `padding-left:${16 * depth}px`}, content);
  const formatTime = ({time_ns: ns, sampled}) =>
    (ns > 0 ? [`${sampled ? '~' : ''}${time(ns)}`, percent(ns / totalTime), bar(ns / totalTime)] : ['untimed', '', '']);
  const formatMetrics = (m) => (m.ipc === undefined ? Array(6).fill('') : [short(m.ipc), percent(m.tensor_utilization),
    percent(m.l2_hit_rate), short(m.dram_gb_per_s), percent(m.dram_utilization), html('span', {class: 'nowrap'}, words(m.chief_stall ?? ''))]);
  const makeRows = (range) => {
    range.button ??= html('button', {class: 'toggle'}, range.name);
    range.button.setAttribute('aria-expanded', Boolean(range.isExpanded));
    range.button.onclick = () => {
      range.isExpanded = !range.isExpanded;
      update();
      range.button.focus();
    };
    const timedCount = range.launches - range.untimed_launches;
    const row = [indent(range.depth, range.button),
      whole(range.launches) + (timedCount > 0 && timedCount < range.launches ? ` (${whole(timedCount)} timed)` : ''),
      ...formatTime(range), ...formatMetrics(range.metrics)];
    return !range.isExpanded ? [row] : [row, ...range.children.flatMap(makeRows),
      ...[...range.kernels].sort((a, b) => b.time_ns - a.time_ns).map((kernel) =>
        [indent(range.depth + 2, code(kernel.name)), whole(kernel.launches), ...formatTime(kernel), ...formatMetrics({})])];
  };
  const update = () => section.replaceChildren(
    table(['NVTX range', '>Launches', '>Time', '>Share', '', '>IPC', '>Tensor busy', '>L2 hits', '>DRAM GB/s', '>DRAM busy', 'Chief stall'],
      roots.flatMap(makeRows)),
    note('A range includes the ranges nested in it. Select one to list them and its own kernels.'));
  update();
  return section;
}

function runDetails(run, number) {
  const kernels = [...run.kernels].sort((a, b) => b.time_ns - a.time_ns);
  const inKernels = sum(kernels.map((kernel) => kernel.time_ns));
  const busy = run.activity.filter((each) => Object.keys(each.series).length > 0);
  return [data.runs.length > 1 && html('h2', {}, `Process ${number + 1}`),
    run.partial && html('p', {class: 'warning'}, 'The run, or a kernel, was cut short, so these figures are partial.'),
    run.untimed_launches > 0 && html('p', {class: 'warning'}, `Launches that were not timed, and are left out: ${run.untimed_launches}.`),
    run.refused_launches > 0 && html('p', {class: 'warning'}, `Launches that were refused: ${run.refused_launches}.`),
    kernels.some(usesPtx) && html('p', {class: 'warning'}, `${kernels.filter(usesPtx).length} of ${kernels.length} kernels ran from PTX. ${kPtxWarning}`),
    html('p', {}, `${time(run.time_ns)} simulated, with copies and the driver. The kernels' times add up to ${time(inKernels)}.`),
    run.library_note !== '' && html('p', {}, `${run.library_note}.`),
    run.ranges.length > 0 && [renderRanges(run.ranges, inKernels), html('p', {})],
    html('section', {}, table(['Kernel', 'ISA', '>Launches', '>Time', '>Share', 'Verdict'], kernels.map((kernel) =>
      [html('code', {class: 'nowrap', title: kernel.demangled_name}, kernel.short_name), kernel.longest.isa.toUpperCase(), whole(kernel.launches), time(kernel.time_ns), percent(kernel.time_ns / inKernels), kernel.cause]))),
    kernels.map((kernel, rank) => folded(kernel.short_name, rank < 3, () => kernelDetails(run, kernel))),
    html('h2', {}, 'The whole run'),
    html('div', {class: 'cards halves'}, busy.map((each) => activity(`Activity of GPU ${each.device}`, each, 0, run.time_ns, 560)),
      links(run), breakdown('Area', data.area_mm2, (mm2) => `${short(mm2)} mm²`))];
}

const settings = () => Object.entries(data.config).flatMap(([section, keys]) =>
  Object.entries(keys).map(([key, value]) => [code(`${section}.${key}`), String(value)]));
document.title = `${data.workload} on ${data.machine}`;
fill(document.body, {}, [html('h1', {}, document.title),
  data.runs.length < data.processes && html('p', {class: 'warning'}, 'A process ended before it could report, so this is partial.'),
  data.processes === 0 && html('p', {class: 'warning'}, 'The program never used the GPU.'),
  data.runs.map(runDetails),
  folded('Metrics', false, () => html('section', {}, table(['Name', 'Unit', 'Meaning', 'In Nsight Compute'],
    data.metrics.map((m) => [code(m.name), m.unit, m.meaning, code(m.nsight)])))),
  folded('Configuration', false, () => html('section', {}, table(['Key', 'Value'], settings())))]);
