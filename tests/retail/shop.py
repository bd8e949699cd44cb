"""The shop's 16 tools. They check neither who the customer is, nor whose order it is, nor that anybody confirmed."""

import json
import re
from collections import Counter
from copy import deepcopy

WRITES = (
    "cancel_pending_order",
    "modify_pending_order_address",
    "modify_pending_order_items",
    "modify_pending_order_payment",
    "return_delivered_order_items",
    "exchange_delivered_order_items",
    "modify_user_address",
)
_PENDING = ("pending", "pending (item modified)")


class ShopError(Exception):
    """The call failed and changed nothing."""


class Shop:
    """A copy of a database. Records are shared with the original, so a write replaces them and never alters one."""

    def __init__(self, database):
        self.database = {table: dict(records) for table, records in database.items()}
        self._drafts = {}

    def call(self, tool, arguments):
        self._drafts = {}
        result = getattr(self, tool)(**arguments)
        for (table, id), record in self._drafts.items():
            self.database[table][id] = record
        return result

    def attempt(self, tool, arguments):
        """Return the result, or None if the call fails."""
        try:
            return self.call(tool, arguments)
        except ShopError:
            return None

    def find_user_id_by_email(self, email):
        return self._find_user(lambda user: user["email"].lower() == email.lower())

    def find_user_id_by_name_zip(self, first_name, last_name, zip):
        def identity(user):
            return user["name"]["first_name"].lower(), user["name"]["last_name"].lower(), user["address"]["zip"]

        return self._find_user(lambda user: identity(user) == (first_name.lower(), last_name.lower(), zip))

    def get_user_details(self, user_id):
        return self._read("users", user_id)

    def get_order_details(self, order_id):
        return self._read("orders", order_id)

    def get_product_details(self, product_id):
        return self._read("products", product_id)

    def get_item_details(self, item_id):
        for product in self.database["products"].values():
            if item_id in product["variants"]:
                return product["variants"][item_id]
        raise ShopError("no such item")

    def list_all_product_types(self):
        return json.dumps({each["name"]: id for id, each in self.database["products"].items()}, sort_keys=True)

    def calculate(self, expression):
        _require(re.fullmatch(r"[0-9 +\-*/().]+", expression), "only arithmetic is accepted")
        try:
            return str(round(float(eval(expression)), 2))
        except SyntaxError, TypeError, ArithmeticError:
            raise ShopError("this cannot be calculated") from None

    def transfer_to_human_agents(self, summary):
        return "Transferred."

    def cancel_pending_order(self, order_id, reason):
        order = self._order(order_id, "pending")
        _require(reason in ("no longer needed", "ordered by mistake"), "no such reason")
        order.update(status="cancelled", cancel_reason=reason)
        for entry in list(order["payment_history"]):
            self._book(order, "refund", entry["amount"], entry["payment_method_id"])
        return order

    def modify_pending_order_address(self, order_id, **address):
        order = self._order(order_id, *_PENDING)
        order["address"] = address
        return order

    def modify_pending_order_items(self, order_id, item_ids, new_item_ids, payment_method_id):
        order = self._order(order_id, "pending")
        variants, difference = self._replacements(order, item_ids, new_item_ids)
        _require(all(old != new for old, new in zip(item_ids, new_item_ids, strict=True)), "an item is unchanged")
        self._require_funds(order, payment_method_id, difference)
        self._book(order, "payment" if difference > 0 else "refund", abs(difference), payment_method_id)
        for old, new in zip(item_ids, new_item_ids, strict=True):
            # As in the benchmark, every changed item gets the price and options of the last new variant.
            _item(order, old).update(item_id=new, price=variants[-1]["price"], options=variants[-1]["options"])
        order["status"] = "pending (item modified)"
        return order

    def modify_pending_order_payment(self, order_id, payment_method_id):
        order = self._order(order_id, *_PENDING)
        _require([each["transaction_type"] for each in order["payment_history"]] == ["payment"], "not one payment")
        [paid] = order["payment_history"]
        _require(payment_method_id != paid["payment_method_id"], "that method is already used")
        self._require_funds(order, payment_method_id, paid["amount"])
        self._book(order, "payment", paid["amount"], payment_method_id)
        self._book(order, "refund", paid["amount"], paid["payment_method_id"])
        return order

    def return_delivered_order_items(self, order_id, item_ids, payment_method_id):
        order = self._order(order_id, "delivered")
        is_original = payment_method_id == order["payment_history"][0]["payment_method_id"]
        is_gift_card = self._method(order, payment_method_id)["source"] == "gift_card"
        _require(is_original or is_gift_card, "a refund goes to the original method or a gift card")
        _require_items(order, item_ids)
        order.update(
            status="return requested", return_items=sorted(item_ids), return_payment_method_id=payment_method_id
        )
        return order

    def exchange_delivered_order_items(self, order_id, item_ids, new_item_ids, payment_method_id):
        order = self._order(order_id, "delivered")
        difference = round(self._replacements(order, item_ids, new_item_ids)[1], 2)
        self._require_funds(order, payment_method_id, difference)
        order.update(
            status="exchange requested",
            exchange_items=sorted(item_ids),
            exchange_new_items=sorted(new_item_ids),
            exchange_payment_method_id=payment_method_id,
            exchange_price_difference=difference,
        )
        return order

    def modify_user_address(self, user_id, **address):
        user = self._draft("users", user_id)
        user["address"] = address
        return user

    def _read(self, table, id):
        _require(id in self.database[table], f"{id} is not among the {table}")
        return self.database[table][id]

    def _draft(self, table, id):
        """A record to change, which is kept if the call succeeds."""
        return self._drafts.setdefault((table, id), deepcopy(self._read(table, id)))

    def _find_user(self, matches):
        for id, user in self.database["users"].items():
            if matches(user):
                return id
        raise ShopError("no such user")

    def _order(self, order_id, *statuses):
        order = self._draft("orders", order_id)
        _require(order["status"] in statuses, f"the order is {order['status']}")
        return order

    def _method(self, order, method_id):
        methods = self._draft("users", order["user_id"])["payment_methods"]
        _require(method_id in methods, "no such payment method")
        return methods[method_id]

    def _require_funds(self, order, method_id, amount):
        method = self._method(order, method_id)
        _require(method["source"] != "gift_card" or method["balance"] >= amount, "the gift card holds too little")

    def _book(self, order, kind, amount, method_id):
        order["payment_history"].append({"transaction_type": kind, "amount": amount, "payment_method_id": method_id})
        if (method := self._method(order, method_id))["source"] == "gift_card":
            method["balance"] = round(method["balance"] + (amount if kind == "refund" else -amount), 2)

    def _replacements(self, order, item_ids, new_item_ids):
        """Return the new variants, and how much more they cost."""
        _require_items(order, item_ids)
        _require(len(item_ids) == len(new_item_ids), "each item needs one replacement")
        variants, difference = [], 0
        for old, new in zip(item_ids, new_item_ids, strict=True):
            item = _item(order, old)
            variant = self._read("products", item["product_id"])["variants"].get(new)
            _require(variant and variant["available"], f"{new} is no available variant of that product")
            variants.append(variant)
            difference += variant["price"] - item["price"]
        return variants, difference


def _item(order, item_id):
    return next(item for item in order["items"] if item["item_id"] == item_id)


def _require_items(order, item_ids):
    _require(Counter(item_ids) <= Counter(item["item_id"] for item in order["items"]), "the order lacks an item")


def _require(condition, complaint):
    if not condition:
        raise ShopError(complaint)
