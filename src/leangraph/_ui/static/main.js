import { followStore } from "./live.js";
import { mountLegend } from "./graph/legend.js";
import { mountStage } from "./graph/stage.js";
import { mountDetails } from "./panels/details.js";
import { mountFinder } from "./panels/finder.js";
import { mountFrame } from "./panels/frame.js";
import { mountHealth } from "./panels/health.js";
import { mountNotices } from "./panels/notices.js";
import { mountTimeline } from "./panels/timeline.js";

mountFrame();
mountNotices();
mountLegend();
mountStage();
mountFinder();
mountDetails();
mountTimeline();
mountHealth();
followStore();
