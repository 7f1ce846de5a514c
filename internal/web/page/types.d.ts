// What the server sends. The Go types of the same names, in internal/web, say what each field means.

type Word = "passed" | "failed" | "stale" | "unchecked";

interface Heading {
  id: string;
  summary: string;
  source: string;
  created_at: number;
  unfinished?: string;
  verdict: Word;
  in_project?: boolean;
  held_by?: string;
  needs_merge?: boolean;
  run_id?: string;
  model?: string;
  previous?: string;
  next?: string;
}

interface Size { added: number; removed: number }
interface Card extends Heading, Size { project: string; files: number }
interface Listing { roots: string[]; changes: Card[] }

interface Spot { path: string; line: number; end_line?: number; why: string }
interface Strength { caught: number; passed: number; unproven?: Spot[]; unreached?: Spot[] }
interface Failure { test: string; file?: string; line?: number; message: string }

interface Detail {
  output: string;
  output_cut?: number;
  tests_passed?: number;
  tests_failed?: number;
  failures?: Failure[];
  more_failed?: number;
  duration_ms: number;
}

interface Verdict {
  word: Word;
  command: string;
  exit_code: number;
  timed_out?: boolean;
  reason?: string;
  stale_why?: string;
  rewrote?: string[];
  project: string;
  checked_at: number;
  detail?: Detail;
}

interface Sides { line: number; project: string | null; change: string | null }
interface Conflict { name: string; why: string; sides: Sides[] }

interface ChangeStatus extends Heading {
  identity: string;
  project: string;
  checks: Verdict[];
  strength?: Strength;
  project_check: string;
  conflicts?: Conflict[];
}

interface SheetFile extends Size {
  name: string;
  old_name?: string;
  path: string;
  version: string;
  kind: "create" | "modify" | "delete" | "rename";
  lines: number;
  parts?: string[];
  remarks?: string[];
  old_bytes: number;
  new_bytes: number;
  link?: boolean;
  binary?: boolean;
  too_large?: boolean;
  unseen?: boolean;
  generated?: boolean;
  repeats?: string;
  protected?: string;
  conflict?: string;
  note?: string;
}

interface Sheet extends Size { identity: string; root: string; files: SheetFile[] }
interface Span { t: string; c?: string; w?: boolean }
interface Row { old?: number; new?: number; spans: Span[]; unended?: boolean }
interface Hunk { key: string; old_before: number; new_before: number; old_lines: number; new_lines: number; rows: Row[] }
interface Hunks { hunks: Hunk[]; lines: number }

interface Task {
  id: string;
  title: string;
  dir: string;
  change?: string;
  model?: string;
  started_at: number;
  steps: string[];
  now: string;
  ending: boolean;
}

interface Pulse { mark: string; tasks: Task[] }
interface Checked { checks: Verdict[]; kept: boolean; warnings?: string[] }
interface Written { commit_id: string; files: number; remarks: string }
interface FollowedUp { change_id: string; run_id: string; answer: string; aborted: string; warnings?: string[] }

interface PastCommit { id: string; path: string; committedAt: number; summary: string; files: number; undone_by?: string; is_undo: boolean }
interface Turn { role: string; content?: string; thinking?: string; tool?: string; calls?: { name: string; arguments: unknown }[] }
interface Run { id: string; startedAt: number; task: string; model: string; change_id?: string; aborted?: string; transcript?: Turn[] }
interface Past { commits: PastCommit[]; runs: Run[] }
interface Day { day: string; model: string; tasks: number; checked: number; passed: number; tokens_saved: number }

// What the page itself passes around.

type Child = Node | string | false | null | undefined | Child[];
type Side = "old" | "new";

/** A comment on some lines of one version of a file. */
interface Remark { id: string; name: string; side: Side; first: number; last: number; quote: string; text: string }

/** What an address shows. */
interface View {
  title: string;
  element: HTMLElement;
  /** It is called once the element is in the document. */
  shown?(): void;
  /** It is called a few times a second. `moved` is set if something was staged, checked, committed or discarded. */
  beat?(pulse: Pulse, moved: boolean): void;
  keys?: Record<string, () => void>;
  close?(): void;
}
