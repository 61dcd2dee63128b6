// What page.c and event_data.c put in the page. Times are nanoseconds since the recording began.

/** The one value of every row, or base64: see column.h. */
type PackedColumn = number | string;

type Unit = "count" | "bytes" | "nanoseconds";
type Grouping = "method" | "line" | "class" | "namespace" | "assembly";

type SampleColumn =
    | "time"
    | "thread"
    | "node"
    | "label" // a frame, or 0
    | "idle"
    | "value"
    | "count"
    | "independent" // how many observations of equal weight would be as noisy
    | "estimates";

interface SampleData extends Record<SampleColumn, PackedColumn> {
    length: number;
    /** The slots of time within which samples were merged, or 0 if each has its own time. */
    resolution: number;
}

interface EventData {
    name: string;
    title: string;
    unit: Unit;
    valueNoun: string;
    countNoun: string | null;
    labelNoun: string | null;
    labelIsLeaf: boolean;
    isSnapshot: boolean;
    lost: number;
    samples: SampleData;
    /** In a diff: the older samples, and what to multiply them by. */
    before?: SampleData;
    scale?: number;
    /** A frame whose method is another frame has only the rest of its name here. */
    frames: { names: string[]; kind: PackedColumn; groups: Record<Grouping, PackedColumn> };
    /** Node 0 is the root, and a parent comes before its children. */
    nodes: { length: number; parent: PackedColumn; frame: PackedColumn };
}

interface RecordingData {
    from: number;
    duration: number;
    frequency: number;
    threads: string[];
}

interface FindingDetail {
    title: string;
    isStack: boolean;
    items: { name: string; percent: number }[];
    omitted: number;
}

interface FindingTable {
    title: string | null;
    columns: { title: string; isText: boolean }[];
    rows: { cells: string[]; details: FindingDetail[] }[];
    omitted: number;
}

/** A section of the text report. */
interface Finding {
    /** An event's name, or "recording", "old", "new" or "profiler". */
    key: string;
    title: string;
    facts: string[];
    notes: string[];
    tables: FindingTable[];
}

interface PageData {
    application: string;
    by: string;
    recording: RecordingData;
    before: RecordingData | null;
    brief: Finding[];
    inDepth: Finding[];
    events: EventData[];
}
