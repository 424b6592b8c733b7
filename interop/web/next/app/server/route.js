import { report } from "../../../features.js";

export const dynamic = "force-dynamic";
export const GET = async () => new Response(await report());
