"""The built-in engine's time to rewrite a function of 40 lines with one changed, against no speculation.

python -m tests.benchmarks.speculation MODEL.gguf
python -m tests.benchmarks.speculation MODEL.gguf ngram-simple:size-n=4,size-m=16 ngram-mod

The bundled engine takes sizes only for ngram-simple. An installed llama-server takes them for any method.

Only writing is timed: each prompt is read beforehand. Two more replies show what a setting costs where
less is copied. A ratio means something only if the text is the same as without speculation.
"""

import argparse
import asyncio
import time
from contextlib import aclosing
from pathlib import Path

from tui.model.base_url import BaseUrl
from tui.model.engine.process import SPECULATION, Engine, Speculation
from tui.model.http.preload import open_client
from tui.settings.schema import Settings

FUNCTION = '''\
def invoice(order, customer, today):
    """Work out what a customer owes for one order."""
    if not order.lines:
        raise ValueError("an order needs at least one line")
    subtotal = 0
    weight = 0
    for line in order.lines:
        if line.quantity <= 0:
            continue
        price = line.product.price
        if line.product.on_sale(today):
            price = line.product.sale_price
        subtotal += price * line.quantity
        weight += line.product.weight * line.quantity
    discount = 0
    if customer.is_member:
        discount = subtotal * 0.05
    if order.coupon and order.coupon.expires >= today:
        discount = max(discount, order.coupon.value)
    if subtotal - discount >= 100:
        shipping = 0
    elif weight > 20:
        shipping = 15
    else:
        shipping = 5
    if customer.country != order.warehouse.country:
        shipping += 12
    taxable = subtotal - discount + shipping
    tax = round(taxable * customer.tax_rate, 2)
    due = today + timedelta(days=customer.payment_days)
    while due.weekday() >= 5:
        due += timedelta(days=1)
    return Invoice(
        customer=customer,
        subtotal=subtotal,
        discount=discount,
        shipping=shipping,
        total=taxable + tax,
        due=due,
    )
'''
_CHANGE = "Heavy parcels now cost 18 to ship, not 15."
# Each with the start of its reply, so that any model begins in the wanted form, and its most tokens.
REQUESTS = {
    "rewrite": (f"{_CHANGE} Reply with the whole function, and nothing else.", "```python\ndef", 600),
    "json edit": (
        f'{_CHANGE} Reply with JSON: "old" is the whole if statement that sets the shipping, '
        'and "new" is what replaces it.',
        '{"old": "    if subtotal',
        130,
    ),
    "prose": ("Explain in one paragraph how the discount and the shipping are worked out.", "The", 100),
}


def speculation(text):
    method, _, sizes = text.partition(":")
    return Speculation(method, {n: int(v) for n, v in (pair.split("=") for pair in sizes.split(",") if pair)})


def label(setting):
    return " ".join([setting.method, *(f"{name}={size}" for name, size in setting.sizes.items())])


async def replies(args, setting):
    """By request: the seconds, the text, and the server's timings."""
    local = str(args.model.absolute())
    engine = Engine(
        Settings(local=local, engine=args.engine, context_window=4096, prefix_cache=False), Path()
    )
    engine.speculation, results = setting, {}
    await engine.start(lambda _: None)
    try:
        async with aclosing(await open_client(BaseUrl.parse(engine.base_url), engine.api_key)) as client:
            for name in args.requests:
                words, start, most = REQUESTS[name]
                messages = [
                    {"role": "user", "content": f"```python\n{FUNCTION}```\n\n{words}"},
                    {"role": "assistant", "content": start},
                ]
                body = {"messages": messages, "temperature": 0, "stop": ["\n```"]}
                body["chat_template_kwargs"] = {"enable_thinking": False}
                url = client.address.url("/chat/completions")
                await client.ask(url, {**body, "max_tokens": 1}, seconds=900)
                began = time.perf_counter()
                answer = await client.ask(url, {**body, "max_tokens": most}, seconds=900)
                text = answer["choices"][0]["message"]["content"]
                results[name] = (time.perf_counter() - began, text, answer["timings"])
    finally:
        await engine.stop()
    return results


async def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("settings", nargs="*", type=speculation, help="METHOD:SIZE=N,...; default: ours")
    parser.add_argument("--engine", choices=("auto", "wheel"), default="auto")
    parser.add_argument("--requests", nargs="+", choices=REQUESTS, default=list(REQUESTS))
    args = parser.parse_intermixed_args()
    plain = None
    for setting in [Speculation("none"), *(args.settings or [SPECULATION])]:
        results = await replies(args, setting)
        plain = plain or results
        print(label(setting))
        for name, (seconds, text, timings) in results.items():
            drafts = f"{timings.get('draft_n_accepted', 0)} of {timings.get('draft_n', 0)} drafted were kept"
            notes = [f"{timings['predicted_n']} tokens", drafts]
            notes += ["ANOTHER TEXT"] * (text != plain[name][1])
            if name == "rewrite":
                lines = set(text.splitlines())
                notes.append(f"{sum(line in lines for line in FUNCTION.splitlines())} of 40 lines copied")
            ratio = seconds / plain[name][0]
            print(f"  {name:10} {seconds:6.1f} s  {ratio:.2f}×  {', '.join(notes)}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
