// The page's data: the JSON of `report` or `compare` (names_like_this), and what page/*_data.cpp add to it for
// drawing (namesLikeThis). What is unknown is absent.

export type Extent = [number, number, number];

export interface Times {
  launches: number;
  timed_launches: number;
  timing?: "exact" | "sampled" | "too-short";
  total_ns?: number;
  median_ns?: number;
  min_ns?: number;
  max_ns?: number;
  at_most_ns?: number;
  /** Of a sum of times, in which some launches were too short to time and count with their bound. */
  weightNs?: number;
}

export interface Finding {
  code: string;
  snippet?: string;
  block?: Extent;
  /** It has one of these: what it saves of all GPU time, of the host's time, or of the run's wall time. */
  max_saving_of_run?: number;
  max_host_saving_ns?: number;
  max_saving_ns?: number;
  cause: string;
  change: string;
  caution?: string;
  isAboutRun: boolean;
}

export interface Residency {
  warps: number;
  maxWarps: number;
  /** The blocks that each resource would allow on its own. */
  allowed: Record<string, number>;
}

export interface Waves {
  sms: number;
  whole: number;
  tail: number;
}

export interface Histogram {
  isLogarithmic: boolean;
  counts: number[];
}

/** The steps of a staircase: the last value of each, and its warps an SM. */
export type Curve = [number, number][];

export interface Configuration extends Times {
  device?: string;
  grid?: Extent;
  grid_range?: { min_blocks: number; max_blocks: number };
  block?: Extent;
  cluster?: Extent;
  registers?: number;
  static_shared_bytes?: number;
  shared_bytes?: number;
  local_bytes?: number;
  blocks_per_sm?: number;
  limiters?: string[];
  theoretical_occupancy?: number;
  achieved_occupancy?: number;
  autotuning?: boolean;
  achieved_source?: "measured" | "estimated";
  why_not_measured?: string;
  dram_throughput?: number;
  issue_rate?: number;
  tensor_throughput?: number;
  bottleneck_reason?: string;
  findings: Finding[];
  bottleneckTitle?: string;
  site?: string;
  histogram?: Histogram;
  residency?: Residency;
  waves?: Waves;
  /** Places in Report.curves: against threads, registers and shared bytes. */
  curves?: [number, number, number];
}

export interface Kernel {
  short_name: string;
  name: string;
  mangled_name: string;
  library?: string;
  source?: Section;
  configurations: Configuration[];
}

/** As in view/section.h. */
export interface Cell {
  text: string;
  type: "text" | "name" | "figure" | "duration" | "share";
  value?: number;
  isSampled?: true;
  detail?: string;
}

export interface Row {
  cells: Cell[];
  colour?: string;
}

export interface Table {
  columns: { title: string; room: "" | "wide" | "wider"; colour?: string }[];
  rows: Row[];
}

/** A table or a sentence. */
export interface Block {
  table?: Table;
  lead?: string;
  text?: string;
  isAside?: boolean;
}

export interface Section {
  id: string;
  title: string;
  blocks: Block[];
}

export interface Call {
  id: number;
  parent?: number;
  kind: "python" | "native" | "range" | "operator" | "kernel";
  name: string;
  file?: string;
  line?: number;
  yours: boolean;
  launches: number;
  gpu_ns?: number;
  idle_ns?: number;
  peak_bytes?: number;
  sampled: boolean;
}

export interface Flame {
  calls: Call[];
  totals: { gpu_ns?: number; idle_ns?: number; peak_bytes?: number };
  omitted: number;
  caveats: string[];
}

/** Bytes by owner. Each holds from its time until the next. */
export interface MemoryChart {
  title: string;
  timesNs: number[];
  tensors: number[];
  pools: number[];
  others: number[];
  cached: number[];
}

export interface Track {
  process: string;
  device: string;
  /** Shares of each bin's time. Absent where launches were not all timed. */
  kernels?: number[];
  copies: number[];
  launches: number[];
}

export interface Activity {
  run: number;
  startNs: number;
  binNs: number;
  tracks: Track[];
}

export interface Trial {
  grid: string;
  block: [number, number, number];
  blockText: string;
  carveOutPercent?: number;
  /** Absent if it failed. */
  durationNs?: number;
  occupancy?: number;
  failure?: string;
}

export interface Search {
  name: string;
  mangledName: string;
  device: string;
  /** Places in Plan.rules. */
  rules: number[];
  /** The original is the first. */
  trials: [Trial, ...Trial[]];
}

export interface Gain {
  beforeNs: number;
  afterNs: number;
}

export interface Rule {
  name: string;
  mangledName: string;
  evidence: "proved" | "checked" | "recompiled" | "unchecked";
  isEnabled: boolean;
  hasNewCode: boolean;
  change: string;
  briefChange: string;
  /** Which launches it covers, and when. */
  scope: string;
  /** Of its launches: in whole runs or, if it is unchecked, in trials. */
  gain?: Gain;
  source?: string;
  assumptions: string[];
}

/** Its start and its duration in nanoseconds, and its places in the timeline's texts and parts. */
export type Slice = [number, number, number, number];

export interface Timeline {
  number: number;
  durationNs: number;
  isCut: boolean;
  texts: string[];
  parts: { name: string; words: string }[];
  rows: { title: string; slices: Slice[] }[];
}

export interface Plan {
  command: string;
  /** Why its gains may not hold for this recording. */
  warning?: string;
  rules: Rule[];
  gpuGain?: Gain;
  wallGain?: Gain;
  searches: Search[];
}

export interface Run {
  command: string[];
  exit_status?: number;
  wall_ns?: number;
  processes: number;
}

export interface Report {
  kind: "report";
  complete: boolean;
  running: boolean;
  partial: boolean;
  /** Whether the clock, and not the program, chose where it starts or stops. */
  window: boolean;
  /** What --from and --to have kept, in words. */
  selection?: string;
  mode: "full" | "light" | "mixed" | "log" | "imported" | "none";
  sampled_graphs: boolean;
  tool?: string;
  launches: number;
  gpu_ns?: number;
  omitted_kernels: number;
  why_incomplete: string[];
  runs: [Run, ...Run[]];
  graphs: (Times & { graph: number; kernels: number })[];
  version: string;
  sections: Section[];
  devicesText: string;
  tuneCommand?: string;
  weightNs: number;
  /** Whether the user chose the order of the kernels. */
  keepsOrder: boolean;
  losses: string[];
  adviceLead?: string;
  whyLittleAdvice: string[];
  /** Whether the section "time" adds up to the run, and not only to the time from first to last GPU work. */
  isWholeRun: boolean;
  timeline?: Timeline;
  flame?: Flame;
  activity: Activity[];
  omittedTracks: number;
  memoryCharts: MemoryChart[];
  adviceCount: number;
  advice: { kernel?: number; configuration?: number; line?: string; finding: Finding }[];
  curves: Curve[];
  plan?: Plan;
  kernels: Kernel[];
}

export type Outcome = "pass" | "unsure" | "fail";

export interface Result {
  name?: string;
  outcome: Outcome;
  verdict: string;
  base_ns?: number;
  new_ns?: number;
  ratio?: number;
  interval?: [number, number];
  share: number;
  cause?: string;
  label: string;
  isNotable: boolean;
  isBaseSampled: boolean;
  isNewSampled: boolean;
  /** A label, and the figure on each side. */
  contrasts: [string, string, string][];
}

export interface Comparison {
  kind: "comparison";
  version: string;
  base: string;
  changed: string;
  outcome: Outcome;
  reason: string;
  threshold: number;
  noise_floor: number;
  base_runs: number;
  new_runs: number;
  ignored_kernels: number;
  notes: string[];
  /** Absent for compiled code, which has no times. */
  total?: Result;
  run: Result[];
  kernels: Result[];
}
